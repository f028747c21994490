-- Applies a group of commits. Redis keeps the writes of a script that fails halfway, so this one
-- first decides every commit and collects the writes, and only then makes them.
--
-- ARGV: identity, writer, sequence, the run_id of the server whose settings were checked (or ""),
-- and then for each commit:
--   its rule, and how many changes, keys, cancels and entries it has
--   each change's SKU
--   each change's operand: if fenced, the row as read or ""; otherwise
--                          "available sold_delta supplied_delta overwrites"
--   each change's new row, if fenced
--   each idempotency key, then one argument with their orders' ids
--   each cancel's id
--   each ledger entry
--
-- The outcome has a letter for each commit: O written, S stale, R raced. The O of an atomic commit
-- is followed by its new rows, each ended by ";".

local SUPPLIED_MAX = 900000000000000
local FOUR_NUMBERS = '^(%S+) (%S+) (%S+) (%S+)$'
local sub = string.sub

local refusal = refuse_other_store()
if refusal then
    return refusal
end
local writer, sequence, checked_server = ARGV[2], ARGV[3], ARGV[4]
local last = last_commit(writer)
if not last or last >= tonumber(sequence) then
    return redis.error_reply('STRANGER writer')
end
if checked_server ~= '' and not string.find(redis.call('INFO', 'server'), checked_server, 1, true) then
    return redis.error_reply('UNCHECKED server')
end

-- What the group's earlier commits have done, which Redis does not show yet.
---@type table<string, string>, table<string, boolean>, table<string, boolean>
local newer_rows, taken_keys, cancelled = {}, {}, {}

-- The arguments of the writes to come.
---@type string[], string[], string[], string[], string[], string[]
local stock, skus, ledger, orders, cancels, keys = {}, {}, {}, {}, {}, {}
local entry_count = redis.call('HLEN', LEDGER)

---@class Commit where in ARGV each of its parts starts, and how long it is
---@field rule string
---@field changes integer
---@field keys integer
---@field cancels integer
---@field entries integer
---@field skus_at integer
---@field keys_at integer
---@field cancels_at integer
---@field entries_at integer

---@param at integer
---@return Commit
local function commit_at(at)
    local commit = {
        rule = ARGV[at],
        changes = tonumber(ARGV[at + 1]),
        keys = tonumber(ARGV[at + 2]),
        cancels = tonumber(ARGV[at + 3]),
        entries = tonumber(ARGV[at + 4]),
        skus_at = at + 5,
    }
    commit.keys_at = commit.skus_at + commit.changes * (commit.rule == 'fenced' and 3 or 2)
    commit.cancels_at = commit.keys_at + commit.keys + 1
    commit.entries_at = commit.cancels_at + commit.cancels
    return commit
end

---@param commit Commit
---@param places (string|false)[] the entry number of each order to cancel
---@return boolean
local function has_raced(commit, places)
    local owners = get_many(IDEMPOTENCY, ARGV, commit.keys_at, commit.keys)
    for i = 1, commit.keys do
        if owners[i] or taken_keys[ARGV[commit.keys_at + i - 1]] then
            return true
        end
    end
    local seen = {}
    for i = 1, commit.cancels do
        local id = ARGV[commit.cancels_at + i - 1]
        if not places[i] or tonumber(places[i]) < 0 or cancelled[id] or seen[id] then
            return true
        end
        seen[id] = true
    end
    return false
end

---@param rule string
---@param row string|false
---@param operand string
---@return string? row nil if the rule refuses
local function move_row(rule, row, operand)
    local available, sold, supplied, version = string.match(row or '0 0 0 0', FOUR_NUMBERS)
    local wanted, sold_delta, supplied_delta, overwrites = string.match(operand, FOUR_NUMBERS)
    if rule == 'atomic' then
        if overwrites == '1' then
            supplied_delta = wanted - available + sold_delta
        end
        wanted = available + supplied_delta - sold_delta
        if wanted < 0 or supplied + supplied_delta > SUPPLIED_MAX then
            return nil
        end
    end
    return string.format('%.0f %.0f %.0f %.0f', wanted, sold + sold_delta, supplied + supplied_delta, version + 1)
end

---@param commit Commit
---@param stored (string|false)[]
---@return string[]? rows nil if the commit is stale
local function decide_rows(commit, stored)
    local rows, count, fenced = {}, commit.changes, commit.rule == 'fenced'
    for i = 1, count do
        local at = commit.skus_at + i - 1
        local row, operand = newer_rows[ARGV[at]] or stored[i], ARGV[at + count]
        if fenced then
            rows[i] = (row or '') == operand and ARGV[at + 2 * count]
        else
            rows[i] = move_row(commit.rule, row, operand)
        end
        if not rows[i] then
            return nil
        end
    end
    return rows
end

---@param commit Commit
---@param stored (string|false)[]
---@param rows string[]
---@param others_follow boolean
local function collect_rows(commit, stored, rows, others_follow)
    local size = #stock
    for i = 1, commit.changes do
        local sku = ARGV[commit.skus_at + i - 1]
        stock[size + 1], stock[size + 2], size = sku, rows[i], size + 2
        if others_follow then
            newer_rows[sku] = rows[i]
        end
        if not stored[i] then
            table.insert(skus, '0')
            table.insert(skus, sku)
        end
    end
end

---@param commit Commit
---@param others_follow boolean
local function collect_keys(commit, others_follow)
    local ids, size = ARGV[commit.keys_at + commit.keys], #keys
    for i = 1, commit.keys do
        local key = ARGV[commit.keys_at + i - 1]
        keys[size + 1], keys[size + 2], size = key, sub(ids, (i - 1) * ID_SIZE + 1, i * ID_SIZE), size + 2
        if others_follow then
            taken_keys[key] = true
        end
    end
end

---@param commit Commit
---@param places string[]
local function collect_orders(commit, places)
    local size = #orders
    for i = 1, commit.cancels do
        local id = ARGV[commit.cancels_at + i - 1]
        orders[size + 1], orders[size + 2], size = id, '-' .. places[i], size + 2
        cancelled[id] = true
        table.insert(cancels, id)
    end
    for at = commit.entries_at, commit.entries_at + commit.entries - 1 do
        entry_count = entry_count + 1
        local entry, number = ARGV[at], digits(entry_count)
        table.insert(ledger, number)
        table.insert(ledger, entry)
        for from = 2, string.byte(entry) * ID_SIZE, ID_SIZE do
            orders[size + 1], orders[size + 2], size = sub(entry, from, from + ID_SIZE - 1), number, size + 2
        end
    end
end

---@param commit Commit
---@param others_follow boolean
---@return string outcome
local function decide(commit, others_follow)
    local places = get_many(ORDERS, ARGV, commit.cancels_at, commit.cancels)
    if has_raced(commit, places) then
        return 'R'
    end
    local stored = get_many(STOCK, ARGV, commit.skus_at, commit.changes)
    local rows = decide_rows(commit, stored)
    if not rows then
        return 'S'
    end
    collect_rows(commit, stored, rows, others_follow)
    collect_keys(commit, others_follow)
    collect_orders(commit, places)
    if commit.rule == 'atomic' and #rows > 0 then
        return 'O' .. table.concat(rows, ';') .. ';'
    end
    return 'O'
end

local outcomes, at = {}, 5
while at <= #ARGV do
    local commit = commit_at(at)
    at = commit.entries_at + commit.entries
    table.insert(outcomes, decide(commit, at <= #ARGV))
end

---@type { [1]: string, [2]: string, [3]: string, [4]: string[] }[] command, key, type, arguments
local writes = {
    { 'HSET', STOCK, 'hash', stock },
    { 'ZADD', SKUS, 'zset', skus },
    { 'HSET', LEDGER, 'hash', ledger },
    { 'HSET', ORDERS, 'hash', orders },
    { 'RPUSH', CANCELS, 'list', cancels },
    { 'HSET', IDEMPOTENCY, 'hash', keys },
}

-- What is left that could stop a write: an ACL rule, or a key that someone else has overwritten.
for _, write in ipairs(writes) do
    local command, key, wanted_type, arguments = unpack(write)
    if #arguments > 0 then
        if not redis.acl_check_cmd(command, key, '0', '0') then
            return redis.error_reply('NOPERM this user may not run ' .. command .. ' on ' .. key)
        end
        local found_type = redis.call('TYPE', key).ok
        if found_type ~= wanted_type and found_type ~= 'none' then
            return redis.error_reply('FOREIGN keys')
        end
    end
end

-- Should the unforeseen stop it after all, "?" tells settle.lua that the outcome is unknown.
record_commit(writer, sequence, '?')
for _, write in ipairs(writes) do
    local command, key, _, arguments = unpack(write)
    for from = 1, #arguments, SLICE do
        redis.call(command, key, unpack(arguments, from, math.min(from + SLICE - 1, #arguments)))
    end
end
local outcome = table.concat(outcomes)
record_commit(writer, sequence, outcome)
return outcome
