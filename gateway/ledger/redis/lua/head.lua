--[[
  The idle poll: check for lost history, and tell where the journal begins.

  Result   the oldest position kept, or the last + 1 if none is
]]
--include shard

check_history()
local oldest = call('XRANGE', JOURNAL, '-', '+', 'COUNT', '1')[1]
return reply(oldest and tonumber(string.match(oldest[1], '^%d+')) or last + 1)
