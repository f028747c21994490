-- ARGV: identity, where to start (as ZRANGEBYLEX takes it), how many at most.
-- Returns the SKUs, their rows, and the lengths that the ledger and the cancels have now.

local refusal = refuse_other_store()
if refusal then
    return refusal
end

local skus = redis.call('ZRANGEBYLEX', SKUS, ARGV[2], '+', 'LIMIT', '0', ARGV[3])
return { skus, get_many(STOCK, skus, 1, #skus), redis.call('HLEN', LEDGER), redis.call('LLEN', CANCELS) }
