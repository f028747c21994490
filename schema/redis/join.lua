-- Gives the writer ARGV[2] a record, without which it cannot commit, and drops the records that
-- crashed instances left behind. Dropping one is always safe: a late commit from it is refused, and
-- an instance that was only idle joins again under a new name.

local IDLE_SECONDS = 3600

local refusal = refuse_other_store()
if refusal then
    return refusal
end

local now = tonumber(redis.call('TIME')[1])
local records = redis.call('HGETALL', WRITERS)
for i = 1, #records, 2 do
    if math.abs(now - tonumber(string.match(records[i + 1], '^%d+ (%d+)'))) > IDLE_SECONDS then
        redis.call('HDEL', WRITERS, records[i])
    end
end
if not last_commit(ARGV[2]) then
    record_commit(ARGV[2], '0', '')
end
return 1
