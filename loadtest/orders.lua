-- A wrk script that places orders. Stock the items first; it checks nothing afterwards.
--
--   wrk -c 256 -d 5s -s loadtest/orders.lua http://127.0.0.1:8080 -- [NAME=VALUE]...
--
--   sku=widget   the item
--   items=1      above 1, each order is for one of SKU-1 ... SKU-items, at random
--   quantity=1   units in each order
--   keys=0       1 gives each order an Idempotency-Key of its own
--   count=0      1 counts 201 and 409 apart, which costs wrk a Lua call for each reply
--
-- STOCKLOCK_TOKEN is sent as the bearer token. The last line printed is one JSON object.

---@class Thread
---@field get fun(self: Thread, name: string): any
---@field set fun(self: Thread, name: string, value: any)

---@type Thread[]
local threads = {}

---@param thread Thread
function setup(thread)
    threads[#threads + 1] = thread
    local random = assert(io.open("/dev/urandom", "rb"))
    thread:set("key_prefix", string.format(("%02x"):rep(8), random:read(8):byte(1, 8)))
    random:close()
end

---@param message string
local function refuse(message)
    io.stderr:write("orders.lua: ", message, "\n")
    os.exit(2)
end

---@param arguments string[]
---@return {sku: string, items: integer, quantity: integer, keys: integer, count: integer}
local function parse(arguments)
    local options = { sku = "widget", items = 1, quantity = 1, keys = 0, count = 0 }
    for _, argument in ipairs(arguments) do
        local name, value = argument:match("^(%a+)=(.+)$")
        if options[name] == nil then
            refuse(argument .. " is not sku=, items=, quantity=, keys= or count= with a value")
        elseif name ~= "sku" and not value:match("^%d+$") then
            refuse(name .. "= takes a whole number")
        end
        options[name] = name == "sku" and value or tonumber(value)
    end
    if options.items < 1 or options.items > 1000000 then
        refuse("items= takes 1 to 1000000")
    end
    return options
end

---Each item's request is made once, when first needed: wrk's first threads are already sending,
---off the clock, while the others are still in init().
---@param options {sku: string, items: integer, quantity: integer}
---@return string request_line
---@return table<integer, string> rest the headers and body, by item
local function prepare_requests(options)
    local headers = { ["Content-Type"] = "application/json" }
    local token = (os.getenv("STOCKLOCK_TOKEN") or ""):match("%S+")
    headers["Authorization"] = token and "Bearer " .. token
    local path = wrk.path:gsub("/orders$", ""):gsub("/+$", "") .. "/orders"
    local line = "POST " .. path .. " HTTP/1.1"
    local sku = options.sku:gsub('["\\]', "\\%0")

    ---@param made table<integer, string>
    ---@param item integer
    ---@return string
    local function make(made, item)
        local name = options.items > 1 and sku .. "-" .. item or sku
        local body = string.format('{"sku":"%s","quantity":%d}', name, options.quantity)
        made[item] = wrk.format("POST", path, headers, body):sub(#line + 1)
        return made[item]
    end
    return line, setmetatable({}, { __index = make })
end

---@param arguments string[]
function init(arguments)
    local options = parse(arguments)
    local line, rest = prepare_requests(options)
    local items, random, sent = options.items, math.random, 0
    local keyed_line = options.keys > 0 and line .. "\r\nIdempotency-Key: " .. key_prefix .. "-"
    math.randomseed(tonumber(key_prefix:sub(1, 7), 16))

    ---@return string
    function request()
        if not keyed_line then
            return line .. rest[random(items)]
        end
        sent = sent + 1
        return keyed_line .. sent .. rest[random(items)]
    end

    if options.count > 0 then
        out_of_stock = 0
        ---@param status integer
        function response(status)
            if status == 409 then
                out_of_stock = out_of_stock + 1
            end
        end
    end
end

---@param summary {duration: integer, requests: integer, errors: table<string, integer>}
---@param latency {percentile: fun(self: any, percent: number): number}
function done(summary, latency)
    local errors, sold_out = summary.errors, nil
    for _, thread in ipairs(threads) do
        local counted = thread:get("out_of_stock")
        sold_out = counted and counted + (sold_out or 0)
    end
    print(string.format(
        '{"seconds":%.3f,"answered":%d,"accepted":%d,"refused":%d,"out_of_stock":%s,'
            .. '"errors":%d,"p50_ms":%.3f,"p99_ms":%.3f}',
        summary.duration / 1e6, summary.requests, summary.requests - errors.status, errors.status,
        sold_out or "null", errors.connect + errors.read + errors.write + errors.timeout,
        latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
