--[[
  Apply a batch of steps, in order. ../../local/shard-writer.ts does the same, and must agree.
  Steps are checked and applied to copies in Lua, and Redis is written only when all have been, so that a
  failure leaves nothing behind and a hot counter is read and written once.

  ARGV     7 JSON: {record keys, counter keys, steps}; from 8 on, values and entries (opaque)
           A step is {id, from, until, entry, versions, counters, guards, moves, writes, index writes}.
           Its lists are flat, or 0 when empty. They name keys by their place in the batch's lists, and
           texts by their place in ARGV (0: none):
             versions      record, version
             guards        min, max, number of terms, then counter, committed, held for each term
             moves         counter, hold, book, leaves at, rolling ms, tally
             writes        record, value, 1 if listed
             index writes  the index's place in KEYS, key, due as text ('' takes it out)
  Result   for each step:  stamp                                                it was applied
                           {'repeated', stamp}                                  it had been applied before
                           {'conflict', stamp, then record, stored for each changed one}
           Nothing if the shard is halted.
]]
--include shard
--include counter

if check_history() then return reply() end

local NONE = {}
local match = string.match
local batch = cjson.decode(ARGV[7])
local record_keys, counter_keys, steps = batch[1], batch[2], batch[3]
local records = call_with('HMGET', RECORDS, record_keys)
local stored_counters = call_with('HMGET', COUNTERS, counter_keys)
local counters = {}
for place = 1, #counter_keys do counters[place] = decode_counter(stored_counters[place]) end

-- What is to be written: records by place, listings by place, dues by index and key, and entries.
local written, listings, dues, entries = {}, {}, {}, {}
local known_versions, at, seq = {}, ',' .. digits(now), last

local function version_of(record)
  local version = known_versions[record]
  if not version then
    version = records[record] and match(records[record], '^[^,]*') or ''
    known_versions[record] = version
  end
  return version
end

local function is_exact(number)
  return number <= MAX_AMOUNT and number >= -MAX_AMOUNT
end

local function guards_hold(guards)
  local place = 1
  while guards[place] do
    local sum, after = 0, place + 3 + guards[place + 2] * 3
    for term = place + 3, after - 1, 3 do
      local counter = counters[guards[term]]
      local committed, held = guards[term + 1] * counter.committed, guards[term + 2] * counter.held
      local partial = sum + committed
      sum = partial + held
      if not (is_exact(committed) and is_exact(held) and is_exact(partial) and is_exact(sum)) then
        return false
      end
    end
    if sum < guards[place] or sum > guards[place + 1] then return false end
    place = after
  end
  return true
end

local function write_records(writes, id, bare_stamp, stamp)
  for place = 1, #writes, 3 do
    local record, value = writes[place], ARGV[writes[place + 1]]
    written[record] = true
    if value then
      records[record] = (record == writes[1] and stamp or bare_stamp) .. '\n' .. value
      known_versions[record] = id
      if writes[place + 2] == 1 then listings[record] = '0' end
    else
      records[record], known_versions[record], listings[record] = false, '', ''
    end
  end
end

local function apply(step)
  local id, entry, versions, used, guards = step[1], ARGV[step[4]], step[5], step[6], step[7]
  local moves, writes, index_writes = step[8], step[9], step[10]
  if writes ~= 0 and version_of(writes[1]) == id then
    return { 'repeated', match(records[writes[1]], '^[^\n]*') }
  end

  local readings = ''
  for place = 1, used == 0 and 0 or #used do
    local counter = counters[used[place]]
    readings = readings .. format(',%d,%d', counter.committed, counter.held)
  end
  local conflict
  for place = 1, versions == 0 and 0 or #versions, 2 do
    local record = versions[place]
    if version_of(record) ~= versions[place + 1] then
      conflict = conflict or { 'conflict', ',0' .. at .. readings }
      conflict[#conflict + 1] = record_keys[record]
      conflict[#conflict + 1] = records[record]
    end
  end
  if conflict then return conflict end
  if now < step[2] or now >= step[3] or not guards_hold(guards == 0 and NONE or guards) then
    return { 'conflict', ',0' .. at .. readings }
  end

  for place = 1, moves == 0 and 0 or #moves, 6 do
    local counter, tally = counters[moves[place]], counters[moves[place + 5]]
    apply_move(counter, moves[place + 1], moves[place + 2], moves[place + 3], moves[place + 4], tally)
  end
  if entry then seq = seq + 1 end
  local bare_stamp = format('%s,%d%s', id, entry and seq or 0, at)
  local stamp = bare_stamp .. readings
  if entry then
    local count = #entries
    entries[count + 1], entries[count + 2], entries[count + 3] = id, stamp, entry
  end
  if writes ~= 0 then write_records(writes, id, bare_stamp, stamp) end
  for place = 1, index_writes == 0 and 0 or #index_writes, 3 do
    local index = index_writes[place]
    dues[index] = dues[index] or {}
    dues[index][index_writes[place + 1]] = index_writes[place + 2]
  end
  return stamp
end

-- `scores` maps a member (or its place in `names`) to its score, or to '' to take it out.
local function store_scores(key, scores, names)
  local added, count, removed = {}, 0, {}
  for member, score in pairs(scores) do
    member = names and names[member] or member
    if score == '' then
      removed[#removed + 1] = member
    else
      added[count + 1], added[count + 2], count = score, member, count + 2
    end
  end
  call_with('ZADD', key, added)
  call_with('ZREM', key, removed)
end

local function store_records()
  local fields, count, deleted = {}, 0, {}
  for record in pairs(written) do
    if records[record] then
      fields[count + 1], fields[count + 2], count = record_keys[record], records[record], count + 2
    else
      deleted[#deleted + 1] = record_keys[record]
    end
  end
  call_with('HSET', RECORDS, fields)
  call_with('HDEL', RECORDS, deleted)
  store_scores(LISTED, listings, record_keys)
end

local function store_counters()
  local fields, count, created, idle = {}, 0, {}, {}
  for place, counter in ipairs(counters) do
    if counter.moved then
      fields[count + 1], fields[count + 2], count = counter_keys[place], encode_counter(counter), count + 2
      if not stored_counters[place] then created[place] = '0' end
      local from = idle_from(counter)
      idle[place] = from and digits(from) or ''
    end
  end
  call_with('HSET', COUNTERS, fields)
  store_scores(COUNTER_NAMES, created, counter_keys)
  store_scores(IDLE, idle, counter_keys)
end

local results = {}
for place = 1, #steps do results[place] = apply(steps[place]) end

for place = 1, #entries, 3 do append_entry(entries[place], entries[place + 1], entries[place + 2]) end
store_records()
store_counters()
for index, scores in pairs(dues) do store_scores(KEYS[index], scores) end
return reply(results)
