-- Finds out what became of commit number ARGV[3] of the writer ARGV[2], whose reply was lost.
-- Returns its outcome. If it has not arrived, this takes its number, so that it never can run, and
-- the outcome is "". Either way it writes, since WAIT covers only a connection's own writes.

local refusal = refuse_other_store()
if refusal then
    return refusal
end

local writer, sequence = ARGV[2], tonumber(ARGV[3])
local last, outcome = last_commit(writer)
if not last or last > sequence then
    return redis.error_reply('STRANGER writer')
end
if last < sequence then
    outcome = ''
end
record_commit(writer, ARGV[3], outcome)
return outcome
