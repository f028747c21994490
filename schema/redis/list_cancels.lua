-- ARGV: identity, the first and last index wanted, from 0. Returns the cancelled orders' ids.

return refuse_other_store() or redis.call('LRANGE', CANCELS, ARGV[2], ARGV[3])
