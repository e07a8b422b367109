--[[
  Read records and counters at one instant.

  ARGV     7 JSON: {record keys, counter keys}
  Result   {stored records, counter states}
]]
--include shard
--include counter

local keys = cjson.decode(ARGV[7])
return reply({ call_with('HMGET', RECORDS, keys[1]), counter_states(keys[2]) })
