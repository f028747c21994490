-- The lease and the value of a plain lock, from one moment.
return { redis.call('PTTL', KEYS[1]), redis.call('GET', KEYS[1]) }
