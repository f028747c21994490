-- Goes before each of the other scripts. All get the same keys, and the store's identity as ARGV[1].
-- A refusal is an error whose first word the C side knows, and comes before any write.

local FORMAT = 1

---@type string, string, string, string, string, string, string, string
local META, -- hash: format, identity, safe
    STOCK, -- hash: SKU -> "available sold supplied version"
    SKUS, -- sorted set: every SKU, for listing in byte order
    LEDGER, -- hash: 1, 2, 3... -> an entry of orders (service/store/redis/entry.h); never changed
    ORDERS, -- hash: order id -> the number of its entry, with "-" before it once cancelled
    CANCELS, -- list: order ids, as they were cancelled
    IDEMPOTENCY, -- hash: idempotency key -> order id
    WRITERS = -- hash: one for each instance -> "sequence seconds outcome" of its last commit
    unpack(KEYS)

local ID_SIZE = 16

-- unpack() fails at about 8,000 values. Even, so that a field stays with its value.
local SLICE = 2000

---@param number number
---@return string
local function digits(number)
    return string.format('%.0f', number)
end

---@param format string
---@return table?
local function refuse_format(format)
    if tonumber(format) > FORMAT then
        return redis.error_reply('NEWER ' .. format .. ' ' .. FORMAT)
    end
end

-- Refuses unless this is still the store that the instance opened.
---@return table?
local function refuse_other_store()
    local meta = redis.call('HMGET', META, 'identity', 'format')
    if meta[1] ~= ARGV[1] then
        return redis.error_reply('GONE the store')
    end
    return refuse_format(meta[2])
end

-- HMGET of `count` fields, from fields[first] on.
---@param key string
---@param fields string[]
---@param first integer
---@param count integer
---@return (string|false)[]
local function get_many(key, fields, first, count)
    if count == 0 then
        return {}
    end
    local last = first + count - 1
    local values = redis.call('HMGET', key, unpack(fields, first, math.min(first + SLICE - 1, last)))
    for from = first + SLICE, last, SLICE do
        local more = redis.call('HMGET', key, unpack(fields, from, math.min(from + SLICE - 1, last)))
        for i = 1, #more do
            values[from - first + i] = more[i]
        end
    end
    return values
end

---@param writer string
---@return number? sequence
---@return string? outcome
local function last_commit(writer)
    local record = redis.call('HGET', WRITERS, writer)
    if record then
        local sequence, outcome = string.match(record, '^(%d+) %d+ (.*)$')
        return tonumber(sequence), outcome
    end
end

---@param writer string
---@param sequence string
---@param outcome string
local function record_commit(writer, sequence, outcome)
    redis.call('HSET', WRITERS, writer, sequence .. ' ' .. redis.call('TIME')[1] .. ' ' .. outcome)
end
