-- The wrk script for all of `stocklock bench` but plain orders. Arguments: KIND ITEMS IDS_FILE COUNT
--
-- A COUNT above 0 makes it a job: exactly that many requests, after which each thread says that it
-- has finished. Otherwise it runs until wrk stops. frame.lua sets thread_index and thread_count.

local CART_LINES = 3
local STOCK = '{"quantity":1000000000}'
local MOST_IDS = 100000

---@type integer, integer, string
local items, count, ids_path
---@type string[]
local ids = {}
---@type file*?
local ids_file
---@type string?
local cursor

---@param number integer from 1
---@return string
local function sku(number)
    return "item-" .. number
end

---@param first integer
---@param step integer
local function load_ids(first, step)
    local number = 0
    for id in io.lines(ids_path) do
        if number % step == first then
            ids[#ids + 1] = id
        end
        number = number + 1
    end
end

---@class Kind
---@field prepare? fun()
---@field request fun(number: integer): string counts from 0, over all threads
---@field response? fun(body: string, number: integer)

---@type table<string, Kind>
local kinds = {}

kinds.stock = {
    request = function(number)
        return wrk.format("PUT", "/stock/" .. sku(number + 1), nil, STOCK)
    end,
}

-- One item after another, an equal share each: that is the fastest way through the real API.
kinds.place = {
    prepare = function()
        ids_file = assert(io.open(ids_path, "a"))
        ids_file:setvbuf("line")
    end,
    request = function(number)
        local item = math.floor(number * items / count) + 1
        return wrk.format("POST", "/orders", nil, '{"sku":"' .. sku(item) .. '"}')
    end,
    response = function(body, number)
        if number % math.ceil(count / MOST_IDS) == 0 then
            ids_file:write((body:match('"id":"([^"]+)"') or "") .. "\n")
        end
    end,
}

kinds.cancel = {
    prepare = function()
        load_ids(thread_index, thread_count)
    end,
    request = function()
        local chosen = math.random(#ids)
        local id = ids[chosen]
        ids[chosen] = ids[#ids]
        ids[#ids] = nil
        return wrk.format("POST", "/orders/" .. id .. "/cancel", nil, "")
    end,
}

kinds.cart = {
    request = function()
        local lines = {}
        for line = 1, CART_LINES do
            lines[line] = '{"sku":"' .. sku(math.random(items)) .. '"}'
        end
        return wrk.format("POST", "/orders", nil, '{"items":[' .. table.concat(lines, ",") .. "]}")
    end,
}

kinds["read-stock"] = {
    request = function()
        return wrk.format("GET", "/stock/" .. sku(math.random(items)))
    end,
}

kinds["read-order"] = {
    prepare = function()
        load_ids(thread_index, thread_count)
    end,
    request = function()
        return wrk.format("GET", "/orders/" .. ids[math.random(#ids)])
    end,
}

kinds["list-stock"] = {
    request = function()
        return wrk.format("GET", "/stock?after=" .. sku(math.random(items)))
    end,
}

kinds["list-orders"] = {
    request = function()
        return wrk.format("GET", cursor and "/orders?after=" .. cursor or "/orders")
    end,
    response = function(body)
        cursor = body:sub(-200):match('"next":"([^"]+)"')
    end,
}

kinds.audit = {
    request = function()
        return wrk.format("GET", "/audit")
    end,
    response = function(body)
        if body:find('^{"ok":false') then
            print("unbalanced")
        end
    end,
}

---@param kind Kind
local function run_as_job(kind)
    local share = math.ceil((count - thread_index) / thread_count)
    local filler = wrk.format("GET", "/healthz")
    -- wrk asks its first thread for one request that it never sends.
    local sent = thread_index == 0 and -1 or 0
    local answered = 0

    function request()
        sent = sent + 1
        if sent < 1 or sent > share then
            return filler
        end
        return kind.request((sent - 1) * thread_count + thread_index)
    end

    function response(_, _, body)
        if body:find('^{"status":"ok"') then
            return
        end
        if kind.response then
            kind.response(body, answered)
        end
        answered = answered + 1
        if answered == share then
            io.write("finished " .. thread_index .. "\n")
            io.flush()
            wrk.thread:stop()
        end
    end
end

---@param arguments string[]
function init(arguments)
    local kind = assert(kinds[arguments[1]], "unknown kind")
    items, ids_path, count = tonumber(arguments[2]), arguments[3], tonumber(arguments[4])
    math.randomseed(os.time() * 8 + thread_index)
    if kind.prepare then
        kind.prepare()
    end
    if count > 0 then
        return run_as_job(kind)
    end
    request = kind.request
    -- Without a response function, wrk spends no time on parsing replies.
    response = kind.response and function(_, _, body)
        kind.response(body)
    end
end
