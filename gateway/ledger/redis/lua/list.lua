--[[
  List records or counters in the order of their keys.

  ARGV     7 'records' or 'counters', 8 where to begin (as ZRANGE BYLEX takes it), 9 prefix, 10 limit
  Result   {keys, stored records or counter states}
]]
--include shard
--include counter

local is_records = ARGV[7] == 'records'
-- No UTF-8 text has the byte 255.
local past_prefix = '(' .. ARGV[9] .. '\255'
local keys = call('ZRANGE', is_records and LISTED or COUNTER_NAMES, ARGV[8], past_prefix, 'BYLEX', 'LIMIT', '0', ARGV[10])
return reply({ keys, is_records and call_with('HMGET', RECORDS, keys) or counter_states(keys) })
