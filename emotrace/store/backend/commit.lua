#!lua
-- One batch's writes, all or none. With the line above, a full Redis refuses the script before it starts.
-- KEYS[1] holds the checkpoints. ARGV is the checkpoint's field (empty for writes outside a stage), the
-- value that it must still have, its new value, and as MessagePack the commands and the guards.
-- On a cluster it runs once for each slot: KEYS[1] then holds the last commit of each writer that the slot has
-- taken, ARGV[2] is the number of the one that must have come before, and ARGV[3] is this one's mark.
local call = redis.call
local own = {}
local on_cluster, guards_hold = #KEYS > 1, true

local function order_of(collection)
  if on_cluster and not collection:find('{', 1, true) then return 'emotrace:{' .. collection .. '}:order' end
  return collection .. ':order'
end

-- A collection is a hash, and beside it a sorted set that orders its ids.
local function unshelve(collection, ids)
  for _, id in ipairs(ids) do
    call('HDEL', collection, id)
    call('ZREM', order_of(collection), id)
  end
end

function own.SHELVE(collection, id, score, value, most)
  call('HSET', collection, id, value)
  call('ZADD', order_of(collection), score, id)
  unshelve(collection, call('ZRANGE', order_of(collection), 0, -most - 1))
end

function own.REORDER(collection, id, score)
  call('ZADD', order_of(collection), 'XX', score, id)
end

function own.UNSHELVE(collection, ...)
  unshelve(collection, {...})
end

-- Take off every id that begins with one of the prefixes, which are all of one length.
function own.PURGE(collection, ...)
  local prefixes, length, ids = {}, #select(1, ...), {}
  for _, prefix in ipairs({...}) do prefixes[prefix] = true end
  for _, id in ipairs(call('HKEYS', collection)) do
    if prefixes[id:sub(1, length)] then ids[#ids + 1] = id end
  end
  unshelve(collection, ids)
end

-- Put members at the end of a sorted set.
function own.ENQUEUE(key, ...)
  local last = tonumber(call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] or 0)
  for i, member in ipairs({...}) do call('ZADD', key, last + i, member) end
end

-- Delete keys that have no meaning without `owner`, once it is gone.
function own.ORPHANS(owner, ...)
  if call('EXISTS', owner) == 0 then call('UNLINK', ...) end
end

-- Advice is lessons, then from byte `split` on, fixes. A part that is nil stays.
local function put_advice(now, lessons, fixes)
  local held = call('HMGET', now, 'advice', 'split')
  local advice, split = held[1] or '', tonumber(held[2]) or 0
  lessons = lessons or advice:sub(1, split)
  call('HSET', now, 'advice', lessons .. (fixes or advice:sub(split + 1)), 'split', #lessons)
end

-- Name the alert that a session's advice answers. Advice for another one goes.
function own.SET_ALERT(now, advised, alert)
  if call('HGET', now, 'alert') == alert then return end
  call('HSET', now, 'alert', alert)
  put_advice(now, nil, '')
  call('HDEL', advised, now)
end

-- Advice is given only while its alert stands. Further fields of `now` may be set with it.
function own.ADVISE(now, alert, advised, advice, ids, ...)
  if not guards_hold or call('HGET', now, 'alert') ~= alert then return end
  put_advice(now, nil, advice)
  if ... then call('HSET', now, ...) end
  call('HSET', advised, now, ids)
end

-- Lessons are given only if each record that they quote, as a key and a field, is still there.
-- The first of the ids stands for the advice as a whole: while it is the same, the text stays.
function own.TEACH(now, taught, lessons, ids, ...)
  local records, given = {...}, call('HGET', taught, now)
  for i = 1, #records, 2 do
    if call('HEXISTS', records[i], records[i + 1]) == 0 then lessons = '' end
  end
  if lessons == '' then
    if call('HDEL', taught, now) == 1 then put_advice(now, '', nil) end
  elseif not given or given:match('%S+') ~= ids:match('%S+') then
    put_advice(now, lessons, nil)
    call('HSET', taught, now, ids)
  end
end

-- Withdraw one part of all advice that `index` lists under one of the ids.
local function withdraw(index, ids, lessons, fixes)
  local gone, given = {}, call('HGETALL', index)
  for _, id in ipairs(ids) do gone[id] = true end
  for i = 1, #given, 2 do
    for id in given[i + 1]:gmatch('%S+') do
      if gone[id] then
        put_advice(given[i], lessons, fixes)
        call('HDEL', index, given[i])
      end
    end
  end
end

function own.UNADVISE(advised, ...) withdraw(advised, {...}, nil, '') end

function own.UNTEACH(taught, ...) withdraw(taught, {...}, '', nil) end

for _, guard in ipairs(cmsgpack.unpack(ARGV[5])) do
  if (call('HGET', guard[1], guard[2]) or '') ~= guard[3] then guards_hold = false end
end
local field, done = ARGV[1], 1
if on_cluster and field ~= '' then
  -- The journal holds this commit, so a guard that has moved since can only keep advice back.
  local held = call('HGET', KEYS[1], field) or '0'
  local number = tonumber(held:match('%d+'))
  if number < tonumber(ARGV[2]) or number >= tonumber(ARGV[3]:match('%d+')) then return held end
  done = ARGV[3]
elseif not guards_hold or (field ~= '' and (call('HGET', KEYS[1], field) or '') ~= ARGV[2]) then
  return 0
end
if field ~= '' then call('HSET', KEYS[1], field, ARGV[3]) end
for _, command in ipairs(cmsgpack.unpack(ARGV[4])) do
  local run = own[command[1]]
  if run then run(unpack(command, 2)) else call(unpack(command)) end
end
return done
