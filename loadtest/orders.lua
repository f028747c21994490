-- A wrk script that places orders. Stock the items first; it checks nothing afterwards.
--
--   wrk -c 256 -d 5s -s loadtest/orders.lua http://127.0.0.1:8080 -- [NAME=VALUE]...
--
--   sku=widget   the item
--   items=1      above 1, orders go evenly to SKU-1 ... SKU-items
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
            refuse("'" .. argument .. "' is not sku=, items=, quantity=, keys= or count= with a value")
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

---Every request is made once, here, so that sending one costs a look-up.
---@param options {sku: string, items: integer, quantity: integer}
---@return string[]
local function prepare_requests(options)
    local headers = { ["Content-Type"] = "application/json" }
    local token = (os.getenv("STOCKLOCK_TOKEN") or ""):match("%S+")
    headers["Authorization"] = token and "Bearer " .. token
    local path = wrk.path:gsub("/orders$", ""):gsub("/+$", "") .. "/orders"
    local sku = options.sku:gsub('["\\]', "\\%0")
    local requests = {}
    for item = 1, options.items do
        local name = options.items > 1 and sku .. "-" .. item or sku
        local body = string.format('{"sku":"%s","quantity":%d}', name, options.quantity)
        requests[item] = wrk.format("POST", path, headers, body)
    end
    return requests
end

---@param arguments string[]
function init(arguments)
    local options = parse(arguments)
    local requests = prepare_requests(options)
    local items, sent = #requests, tonumber(key_prefix:sub(1, 6), 16)
    if options.keys > 0 then
        local line, rest = requests[1]:match("^.-\r\n"), {}
        for item, text in ipairs(requests) do
            rest[item] = "\r\n" .. text:sub(#line + 1)
        end
        local opening = line .. "Idempotency-Key: " .. key_prefix .. "-"
        ---@return string
        function request()
            sent = sent + 1
            return opening .. sent .. rest[sent % items + 1]
        end
    else
        ---@return string
        function request()
            sent = sent + 1
            return requests[sent % items + 1]
        end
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
