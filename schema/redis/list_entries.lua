-- ARGV: identity, the numbers of the first and last ledger entries wanted, and for how many of
-- their orders to fetch the place, which tells whether one is cancelled.
-- Returns those of the entries that exist, and the places.

local refusal = refuse_other_store()
if refusal then
    return refusal
end

local numbers = {}
for number = tonumber(ARGV[2]), math.min(tonumber(ARGV[3]), redis.call('HLEN', LEDGER)) do
    table.insert(numbers, digits(number))
end
local entries = get_many(LEDGER, numbers, 1, #numbers)

local ids, wanted = {}, tonumber(ARGV[4])
for _, entry in ipairs(entries) do
    for i = 0, math.min(entry and string.byte(entry) or 0, wanted - #ids) - 1 do
        table.insert(ids, string.sub(entry, 2 + i * ID_SIZE, 1 + (i + 1) * ID_SIZE))
    end
end
return { entries, get_many(ORDERS, ids, 1, #ids) }
