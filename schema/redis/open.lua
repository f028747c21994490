-- Creates the store unless it exists. ARGV: the identity for a new one, "1" for a safe mode.
-- Returns the store's identity, and whether a safe mode created it.

local meta = redis.call('HMGET', META, 'identity', 'safe', 'format')
if meta[1] and meta[2] and tonumber(meta[3]) then
    return refuse_format(meta[3]) or { meta[1], meta[2] }
end
if redis.call('EXISTS', unpack(KEYS)) > 0 then
    return redis.error_reply('FOREIGN keys')
end
redis.call('HSET', META, 'identity', ARGV[1], 'safe', ARGV[2], 'format', digits(FORMAT))
return { ARGV[1], ARGV[2] }
