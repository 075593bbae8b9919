-- Every call to the store. The server runs a script alone, which makes each call atomic.
-- ARGV holds the call's name, the caller's channel (empty for a reader), and then its arguments.
local values, order, writer = KEYS[1], KEYS[2], KEYS[3]
local call, channel = ARGV[1], ARGV[2]
local FIRST = 3

-- These also fail for a key of the wrong type. A script that fails later is not rolled back.
local holder = redis.call('GET', writer)
if redis.call('HLEN', values) ~= redis.call('ZCARD', order) then
  return redis.error_reply('FLOODMARK_DAMAGED its keys and values differ in number')
end

if call == 'check' then
  return true
end

if call == 'claim' then
  -- A writer listens on its channel for as long as its connection lasts.
  if holder and redis.call('PUBSUB', 'NUMSUB', holder)[2] > 0 then
    return false
  end
  redis.call('SET', writer, channel)
  return true
end

if channel ~= '' and holder ~= channel then
  return redis.error_reply('FLOODMARK_REPLACED another writer has claimed it')
end

if call == 'get' then
  local found = {}
  for index = FIRST, #ARGV do
    found[#found + 1] = redis.call('HGET', values, ARGV[index])
  end
  return found
end

if call == 'scan' then
  local found = {}
  for index, key in ipairs(redis.call('ZRANGEBYLEX', order, ARGV[FIRST], ARGV[FIRST + 1], 'LIMIT', 0, ARGV[FIRST + 2])) do
    local value = redis.call('HGET', values, key)
    if not value then
      return redis.error_reply('FLOODMARK_DAMAGED a key has no value')
    end
    found[index] = { key, value }
  end
  return found
end

if call == 'write' then
  for index = FIRST, #ARGV, 3 do
    local step, key, value = ARGV[index], ARGV[index + 1], ARGV[index + 2]
    if step == 'put' then
      redis.call('HSET', values, key, value)
      redis.call('ZADD', order, 0, key)
    else
      redis.call('HDEL', values, key)
      redis.call('ZREM', order, key)
    end
  end
  return true
end
