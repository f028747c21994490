-- ARGV: identity, how many SKUs, how many idempotency keys, the SKUs, the keys, and order ids.
-- Returns the rows, and then for each key and each id either nil or {id, place, ledger entry},
-- where the place is negative for a cancelled order.

local refusal = refuse_other_store()
if refusal then
    return refusal
end

local sku_count, key_count = tonumber(ARGV[2]), tonumber(ARGV[3])
local orders = get_many(IDEMPOTENCY, ARGV, 4 + sku_count, key_count)
for at = 4 + sku_count + key_count, #ARGV do
    table.insert(orders, ARGV[at])
end
for i = 1, #orders do
    local id = orders[i]
    local place = id and tonumber(redis.call('HGET', ORDERS, id))
    orders[i] = place and { id, place, redis.call('HGET', LEDGER, digits(math.abs(place))) } or false
end
return { get_many(STOCK, ARGV, 4, sku_count), orders }
