-- ARGV: identity, how many SKUs, how many idempotency keys, "1" if a WAIT will follow, the SKUs, the
-- keys, and order ids.
-- Returns the rows, and then for each key and each id either nil or {id, place, ledger entry},
-- where the place is negative for a cancelled order.

local refusal = refuse_other_store()
if refusal then
    return refusal
end

-- WAIT covers only what came up to the connection's own last write.
if ARGV[4] == '1' then
    redis.call('HSET', META, 'identity', ARGV[1])
end

local sku_count, key_count = tonumber(ARGV[2]), tonumber(ARGV[3])
local orders = get_many(IDEMPOTENCY, ARGV, 5 + sku_count, key_count)
for at = 5 + sku_count + key_count, #ARGV do
    table.insert(orders, ARGV[at])
end
for i = 1, #orders do
    local id = orders[i]
    local place = id and tonumber(redis.call('HGET', ORDERS, id))
    orders[i] = place and { id, place, redis.call('HGET', LEDGER, digits(math.abs(place))) } or false
end
return { get_many(STOCK, ARGV, 5, sku_count), orders }
