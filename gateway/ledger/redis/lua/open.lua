--[[
  Create the shard if it is new. A user who lacks a command is found out here, since a script that is
  refused one halfway would leave half of its writes.

  Result   {the commands that this user lacks, the number of shards that the ledger was created with}
]]
--include shard

local lacking = {}
for _, command in ipairs({
  { 'HSET', META, 'field', '' }, { 'HDEL', META, 'field' },
  { 'ZADD', IDLE, '0', '' }, { 'ZREM', IDLE, '' }, { 'ZRANGE', IDLE, '0', '0' },
  { 'ZCOUNT', IDLE, '0', '0' }, { 'ZCARD', IDLE },
  { 'XADD', JOURNAL, '*', 'field', '' }, { 'XTRIM', JOURNAL, 'MINID', '0' },
  { 'XRANGE', JOURNAL, '-', '+' }, { 'XREVRANGE', JOURNAL, '+', '-' },
}) do
  if not redis.acl_check_cmd(unpack(command)) then lacking[#lacking + 1] = command[1] end
end
if #lacking > 0 then return { '', now, era, last, last_step, { lacking, 0 } } end

check_history()
return reply({ lacking, tonumber(call('HMGET', META, 'shards')[1]) })
