--[[
  A page of an index.

  ARGV     7 the index's place in KEYS, 8 limit, 9 the latest due wanted, 10 '1' to go backwards,
           and to continue past an item (which may be gone by now), 11 its due and 12 its key
  Result   key, due, key, due…, soonest first whatever the direction
]]
--include shard

local index, limit, reverse = KEYS[tonumber(ARGV[7])], tonumber(ARGV[8]), ARGV[10] == '1'

-- Lua's own < follows the server's locale.
local function is_before(left, right)
  for place = 1, math.min(#left, #right) do
    local difference = string.byte(left, place) - string.byte(right, place)
    if difference ~= 0 then return difference < 0 end
  end
  return #left < #right
end

-- How many items come before this one, and if `with_itself`, it too.
local function rank_of(due, key, with_itself)
  local low, high = call('ZCOUNT', index, '-inf', '(' .. due), call('ZCOUNT', index, '-inf', due)
  while low < high do
    local middle = math.floor((low + high) / 2)
    local other = call('ZRANGE', index, middle, middle)[1]
    if is_before(other, key) or (with_itself and other == key) then low = middle + 1 else high = middle end
  end
  return low
end

local from, to = 0, call('ZCOUNT', index, '-inf', ARGV[9])
if reverse then
  if ARGV[11] then to = math.min(to, rank_of(ARGV[11], ARGV[12], false)) end
  from = math.max(0, to - limit)
else
  if ARGV[11] then from = rank_of(ARGV[11], ARGV[12], true) end
  to = math.min(to, from + limit)
end
return reply(from < to and call('ZRANGE', index, from, to - 1, 'WITHSCORES') or {})
