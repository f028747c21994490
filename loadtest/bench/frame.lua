-- Appended to each wrk script that `stocklock bench` runs. It gives every thread an instance of its
-- own, from the ports in BENCH_PORTS, and reports in JSON.

---@type string[]
local bench_ports = {}
for port in os.getenv("BENCH_PORTS"):gmatch("%d+") do
    bench_ports[#bench_ports + 1] = port
end

---@type fun(thread: table)?
local script_setup = setup
local threads_set_up = 0

---@param thread table
function setup(thread)
    if script_setup then
        script_setup(thread)
    end
    thread:set("thread_index", threads_set_up)
    thread:set("thread_count", #bench_ports)
    threads_set_up = threads_set_up + 1
    thread.addr = wrk.lookup("127.0.0.1", bench_ports[threads_set_up])[1]
end

---@param summary {requests: integer, duration: integer, errors: table<string, integer>}
---@param latency table
function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        'report {"answered":%d,"refused":%d,"failed":%d,"duration_us":%d,"p99_us":%d,"longest_us":%d}',
        summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
        summary.duration, latency:percentile(99), latency.max))
end
