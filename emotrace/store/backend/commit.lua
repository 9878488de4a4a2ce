#!lua
-- One batch's writes, all or none. With the line above, a full Redis refuses the script before it starts.
-- KEYS[1] holds the checkpoints. ARGV is the checkpoint's field (empty for writes outside a stage), the
-- value that it must still have, its new value, and as MessagePack the commands and the guards.
local call = redis.call
local own = {}

-- A collection is a hash, and beside it a sorted set that orders its ids.
local function unshelve(collection, ids)
  for _, id in ipairs(ids) do
    call('HDEL', collection, id)
    call('ZREM', collection .. ':order', id)
  end
end

function own.SHELVE(collection, id, score, value, most)
  call('HSET', collection, id, value)
  call('ZADD', collection .. ':order', score, id)
  unshelve(collection, call('ZRANGE', collection .. ':order', 0, -most - 1))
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
  if call('HGET', now, 'alert') ~= alert then return end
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
  if (call('HGET', guard[1], guard[2]) or '') ~= guard[3] then return 0 end
end
if ARGV[1] ~= '' then
  if (call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
  call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
for _, command in ipairs(cmsgpack.unpack(ARGV[4])) do
  local run = own[command[1]]
  if run then run(unpack(command, 2)) else call(unpack(command)) end
end
return 1
