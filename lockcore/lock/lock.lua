-- Applies one verb to each lock in KEYS. Every verb is safe to repeat and to arrive late.
--
-- A lock is one string. NUMBER is its last grant, in 16 digits; an id is CLIENT/SERIAL.
--   NUMBER                    free
--   NUMBER ID                 held until the key expires
--   NUMBER ID ENDS KEPT       held until ENDS; the key lives until KEPT too, for the sake of
--   ID SEEN LEASE VERB        the waiters that follow, one a line, first come first
--
-- ARGV is 'CLIENT/', the lease in ms, the verbs, then a serial and a detail for each key.
--   verb                      detail                        reply
--   j  join the line          a serial to release first     the number, or -ms until the lease ends
--   a  ask again              the same                      the same
--   t  try, do not join       the same                      the same
--   n  renew                  the number                    the number, or 0 if the hold is gone
--   c  check                  the number                    the same
--   r  release, or leave      nothing                       0
--   i  inspect                nothing                       {holder, number, ms left, waiters}
-- The reply is nil if the key holds something that is not a lock. Several replies make a list.
local client, lease, verbs = ARGV[1], ARGV[2], ARGV[3]
-- A free lock remembers its number this long, so that tokens grow even if the clock steps back.
local linger = #lease < 4 and lease or '1000'
local now_us, now_digits

-- The usual cases, each of which costs one write. Returns nothing, and changes nothing, in others.
local function apply_without_a_line(key, state, verb, serial, detail)
    if verb == 'r' then
        return state and state:sub(18) == client .. serial and
                   redis.pcall('SET', key, state:sub(1, 16), 'PX', linger).ok and 0
    elseif verb == 'n' then
        return state == detail .. ' ' .. client .. serial and redis.call('PEXPIRE', key, lease) and
                   tonumber(detail)
    elseif verb == 'c' or verb == 'i' or
        state and #state ~= 16 and (detail == '' or state:sub(18) ~= client .. detail) then
        return nil
    end
    if not now_us then
        local time = redis.call('TIME')
        now_digits = time[1] .. time[2] -- formatting a number costs as much as a command
        if #now_digits ~= 16 then
            now_digits = string.format('%016.0f', time[1] * 1000000 + time[2])
        end
        now_us = tonumber(now_digits)
    end
    return (not state or (tonumber(state:sub(1, 16)) or now_us) < now_us) and
               redis.call('SET', key, now_digits .. ' ' .. client .. serial, 'PX', lease,
                          state and 'XX' or 'NX') and now_us
end

local states, replies, touched, contended = redis.call('MGET', unpack(KEYS))
if #KEYS == 1 then
    local reply = apply_without_a_line(KEYS[1], states[1], verbs, ARGV[4], ARGV[5])
    if reply then
        return reply
    end
    replies, touched, contended = {}, {}, {1}
else
    replies, touched, contended = {}, {}, {}
    for i, key in ipairs(KEYS) do
        replies[i] = not touched[key] and
                         apply_without_a_line(key, states[i], verbs:sub(i, i), ARGV[2 * i + 2],
                                              ARGV[2 * i + 3])
        if replies[i] then
            touched[key] = true -- its entry in `states` is out of date
        else
            contended[#contended + 1] = i
        end
    end
    if #contended == 0 then
        return replies
    end
end

local PATIENCE_MS = 2000 -- a waiter that is silent this long, or for its lease, loses its place
local OFFER_MS = 500 -- a waiter has this long to claim its turn
local FRESH_MS = 50 -- a waiter that joined this recently is given the lock outright

local call, min, max = redis.call, math.min, math.max
local find, format, match, sub = string.find, string.format, string.match, string.sub

local function clock_us()
    local time = call('TIME')
    return time[1] * 1000000 + time[2]
end

now_us = now_us or clock_us()
local now = math.floor(now_us / 1000)

local function read(key, state)
    if touched[key] or not state then
        state = redis.pcall('GET', key)
    end
    if not state then
        return {number = 0, kept = 0, line = ''}
    elseif type(state) ~= 'string' then
        return nil
    end
    local number, holder, ends, kept, line = match(state, '^(%d+) ?(%S*) ?(%d*) ?(%d*)(.*)')
    if not number or #number ~= 16 then
        return nil
    end
    local lock = {number = tonumber(number), kept = tonumber(kept) or 0, line = line}
    if holder ~= '' then
        -- The clock is read after the TTL, so that the lease cannot come out shorter.
        lock.ends = tonumber(ends) or call('PTTL', key) + math.ceil(clock_us() / 1000)
        lock.holder = lock.ends >= now and holder or nil
    end
    return lock
end

local function write(key, lock)
    local state, ttl = format('%016.0f', lock.number), linger
    if lock.holder and lock.line == '' and lock.whole_lease then
        state, ttl = state .. ' ' .. lock.holder, lock.whole_lease
    elseif lock.holder then
        local kept = lock.line == '' and 0 or lock.kept
        state = format('%s %s %.0f %.0f', state, lock.holder, lock.ends, kept) .. lock.line
        ttl = format('%.0f', max(lock.ends, kept) - now + 1)
    end
    touched[key] = true
    if not redis.pcall('SET', key, state, 'PX', ttl).ok then
        -- A server that is out of memory lets a script go on once it has written something.
        call('PEXPIRE', key, ttl)
        call('SET', key, state, 'PX', ttl)
    end
end

local function extend(lock, ms)
    lock.ends, lock.whole_lease, lock.changed = now + ms, ms, true
end

local function grant(lock, id, ms)
    lock.holder, lock.number = id, max(lock.number + 1, now_us)
    extend(lock, ms)
end

local function is_silent(seen, ms)
    return now - seen > min(PATIENCE_MS, tonumber(ms))
end

-- Puts `entry` where `id` stands in the line; false if it does not stand there.
local function replace(lock, id, entry)
    local from, to = find(lock.line, '\n' .. id .. ' ', 1, true)
    if from then
        to = find(lock.line, '\n', to, true)
        lock.line = sub(lock.line, 1, from - 1) .. entry .. (to and sub(lock.line, to) or '')
        lock.changed = true
    end
    return from ~= nil
end

local function release(lock, id)
    if lock.holder == id then
        lock.holder, lock.changed = nil, true
    else
        replace(lock, id, '')
    end
end

local listening = {}
local function is_listening(channel)
    if listening[channel] == nil then
        listening[channel] = (redis.pcall('PUBSUB', 'NUMSUB', channel)[2] or 0) > 0
    end
    return listening[channel]
end

-- Gives a free lock to the first waiter. One that was alive a moment ago gets its whole lease,
-- which it counts from when it joined. Any other may be dead, so it gets a short offer.
local function pass_on(key, lock, caller)
    while not lock.holder and lock.line ~= '' do
        local id, seen, ms, verb, rest = match(lock.line, '^\n(%S+) (%d+) (%d+) (%a)(.*)')
        lock.line, lock.changed = rest or '', true
        if id == caller then
            grant(lock, id, lease)
        elseif id and not is_silent(seen, ms) then
            local waiter, serial = match(id, '^(.*)/(.*)')
            local channel = 'lockcore:' .. waiter
            local outright = verb == 'j' and now - seen <= FRESH_MS and is_listening(channel)
            grant(lock, id, outright and ms or format('%.0f', min(OFFER_MS, tonumber(ms))))
            redis.pcall('PUBLISH', channel,
                        format('%s %.0f ', serial, outright and lock.number or 0) .. key)
        end
    end
end

local function acquire(key, lock, id, verb, former)
    if former ~= '' then
        release(lock, client .. former)
    end
    pass_on(key, lock, id)
    if not lock.holder then
        grant(lock, id, lease)
    end
    if lock.holder == id then
        extend(lock, lease) -- a repeat writes too, or WAIT would not cover it
        return lock.number
    end
    if verb ~= 't' then
        local entry = format('\n%s %.0f %s %s', id, now, lease, verb)
        if not replace(lock, id, entry) then
            lock.line = lock.line .. entry
        end
        lock.kept, lock.changed = max(lock.kept, now + min(PATIENCE_MS, tonumber(lease))), true
    end
    return now - lock.ends - 1
end

local function without_the_silent(line)
    return (string.gsub(line, '\n%S+ (%d+) (%d+) %a', function(seen, ms)
        return is_silent(seen, ms) and ''
    end))
end

local function apply(key, lock, verb, id, detail)
    if verb == 'i' then
        local _, waiters = string.gsub(without_the_silent(lock.line), '\n', '')
        return {lock.holder or '', lock.number, lock.holder and lock.ends - now or 0, waiters}
    elseif verb == 'r' then
        release(lock, id)
        pass_on(key, lock, id)
        return 0
    elseif verb ~= 'n' and verb ~= 'c' then
        return acquire(key, lock, id, verb, detail)
    elseif lock.holder ~= id or lock.number ~= tonumber(detail) then
        return 0
    end
    if verb == 'n' then
        lock.line = without_the_silent(lock.line)
        extend(lock, lease)
    end
    lock.changed = true -- a check writes too, so that a demoted primary refuses it
    return lock.number
end

for _, i in ipairs(contended) do
    local key = KEYS[i]
    local lock = read(key, states[i])
    replies[i] = false
    if lock then
        replies[i] = apply(key, lock, sub(verbs, i, i), client .. ARGV[2 * i + 2], ARGV[2 * i + 3])
        if lock.changed then
            write(key, lock)
        end
    end
end
return #KEYS > 1 and replies or replies[1]
