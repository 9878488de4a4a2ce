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

-- Name the alert that a session's advice answers. Advice for another one goes.
function own.SET_ALERT(now, advised, alert)
  if call('HGET', now, 'alert') == alert then return end
  call('HSET', now, 'alert', alert, 'advice', '')
  call('HDEL', advised, now)
end

-- Advice is given only while its alert stands.
function own.ADVISE(now, alert, advised, advice, ids)
  if not guards_hold or call('HGET', now, 'alert') ~= alert then return end
  call('HSET', now, 'advice', advice)
  call('HSET', advised, now, ids)
end

-- Withdraw all advice that quotes one of these memories.
function own.UNADVISE(advised, ...)
  local gone, given = {}, call('HGETALL', advised)
  for _, id in ipairs({...}) do gone[id] = true end
  for i = 1, #given, 2 do
    for id in given[i + 1]:gmatch('%S+') do
      if gone[id] then
        call('HSET', given[i], 'advice', '')
        call('HDEL', advised, given[i])
      end
    end
  end
end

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
