--[[
  Precedes WAIT on its connection. WAIT covers only what that connection wrote, so this writes; replicas
  that have this write have all earlier ones. A failover may have come in between, so it also tells
  whether this server has the entries that are being waited for.

  ARGV     7 JSON: {era, position, step id} for each
  Result   1 or 0 for each
]]
--include shard

local found = {}
for place, wanted in ipairs(cjson.decode(ARGV[7])) do
  found[place] = wanted[1] == era and has_entry(wanted[2], wanted[3]) and 1 or 0
end
call('HSET', META, 'clock', digits(now))
return reply(found)
