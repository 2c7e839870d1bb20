import { Script } from "../../store/redis/keyspace.ts";
import { laneFunctions } from "./lane-functions.ts";
import { laneFields, recordFields, recordFormat } from "./record.ts";

// Each script that changes a deploy answers {result, jobs}.
const laneScript = (body: string): Script =>
  new Script(`${laneFunctions}\nlocal function main()\n${body}\nend\nreturn {main() or 0, jobs}`);

const luaList = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");

export const maxQueuedPerLane = 1000;

/**
 * Takes a list of entries and then each one's fields. Accepts all or none. Gives their ids, or
 * {"refused", reason, lane}.
 */
export const submit = laneScript(`
local entries, ids, from = cjson.decode(args[1]), {}, 2

for _, entry in ipairs(entries) do
  -- Whoever sends these stores a spec once, and not with each request.
  for _, blob in ipairs(entry.merges and entry.blobs or {}) do
    if redis.call("EXISTS", blobKey(blob)) == 0 then return {"refused", "missing", entry.lane} end
  end
  local queued = redis.call("LLEN", key("lane-queue", entry.lane))
  if entry.writes and not get(entry.id, "id") then
    if queued >= ${maxQueuedPerLane} then return {"refused", "full", entry.lane} end
    if entry.after and redis.call("HGET", key("lane", entry.lane), "latest") ~= entry.after then
      return {"refused", "overtaken", entry.lane}
    end
  end
end

local function merge(entry, to)
  local latest = redis.call("HGET", key("lane", entry.lane), "latest")
  if not (entry.merges and latest and get(latest, "merges")) or get(latest, "claim") or isFinal(latest) then return end
  local terms = get(latest, "terms")
  setFields(latest, from, to)
  set(latest, "terms", terms, "requestedAt", now)
  addUpdates(latest, entry.updates)
  pin(key("deploy-blobs", latest), entry.blobs)
  return latest
end

local function create(entry, to)
  local id, lane, laneKey = entry.id, entry.lane, key("lane", entry.lane)
  set(id, "format", ${recordFormat}, "id", id, "lane", lane, "queues", entry.queues, "keep", entry.keep,
    "kind", entry.kind, "state", "queued", "fresh", 1, "createdAt", now, "requestedAt", now)
  for _, flag in ipairs({"writes", "automatic", "merges", "idle"}) do
    if entry[flag] then set(id, flag, 1) end
  end
  setFields(id, from, to)
  addUpdates(id, entry.updates)
  pin(key("deploy-blobs", id), entry.blobs)
  if entry.suspension then markSuspension(lane, entry.suspension) end
  if entry.writes or entry.suspension then
    redis.call("SADD", prefix .. "lanes", lane)
    redis.call("SADD", key("app-lanes", entry.app), lane)
  end
  if entry.writes then
    local position = redis.call("INCR", prefix .. "sequence")
    redis.call("ZADD", history, position, id)
    redis.call("ZADD", key("lane-history", lane), position, id)
    redis.call("HSET", laneKey, "latest", id, "cluster", entry.cluster)
  end

  local active = entry.writes and redis.call("HGET", laneKey, "active")
  if get(id, "error") then
    log(id, "error", cjson.decode(get(id, "error")).message)
    conclude(id, "failed")
  elseif active then
    set(id, "waitingFor", "deploy " .. (redis.call("LINDEX", key("lane-queue", lane), -1) or active) .. ", which is ahead in the lane")
    redis.call("RPUSH", key("lane-queue", lane), id)
    announce(id)
    if not get(active, "running") then giveWay(active) end
  else
    start(id)
  end
  return id
end

for _, entry in ipairs(entries) do
  local to = from + entry.fieldCount - 1
  -- A command is sent again after a broken connection, and a caller may repeat an id on purpose.
  table.insert(ids, get(entry.id, "id") or merge(entry, to) or create(entry, to))
  from = to + 1
end
return ids
`);

/** Starts a run of a stage, and ends any other run's right to write. Gives {now, deploy, lane, checkpoint}. */
export const claim = laneScript(`
local id, stage = args[1], args[2]
if get(id, "stage") ~= stage or not get(id, "startedAt") then return end
if get(id, "cancel") then return cancel(id, get(id, "cancel")) end

local crashed = get(id, "running")
if crashed then
  redis.call("HINCRBY", key("deploy", id), "crashes", 1)
  countAttempt(stage, "crashed")
  log(id, "warn", "The worker that ran " .. stage .. " stopped answering. Another takes over.")
end
redis.call("HINCRBY", key("deploy", id), "claim", 1)
redis.call("ZADD", unfinished, now, id)
set(id, "running", 1)
-- A look at what it waits for leaves a deploy waiting.
if crashed or get(id, "fresh") then
  local stages = cjson.decode(get(id, "stages") or "{}")
  stages[stage] = stages[stage] or {attempts = 0, startedAt = now}
  stages[stage].attempts = stages[stage].attempts + 1
  set(id, "stages", cjson.encode(stages), "state", "running")
  unset(id, "fresh", "waitingFor")
  announce(id)
end
return {
  now,
  redis.call("HMGET", key("deploy", id), ${luaList(recordFields)}),
  redis.call("HMGET", key("lane", get(id, "lane")), ${luaList(laneFields)}),
  get(id, "checkpoint"),
}
`);

/** Takes an id, a claim, a step and fields. Gives 1 if the deploy goes on with the same job, -1 for a lost claim. */
export const commit = laneScript(`
local id, step = args[1], cjson.decode(args[3])
if not holdsClaim(id, args[2]) then return -1 end

local function noteAttempt()
  local laneKey, resolvedAt = key("lane", get(id, "lane")), get(id, "resolvedAt")
  if get(id, "writes") and tonumber(resolvedAt or 0) > tonumber(redis.call("HGET", laneKey, "attemptedAt") or 0) then
    redis.call("HSET", laneKey, "attemptedAt", resolvedAt, "attempted", get(id, "revision") or "")
  end
end

local waitedFor = get(id, "waitingFor")
setFields(id, 4)
pin(key("deploy-blobs", id), step.keeps or {})
pin(key("deploy-work", id), step.uses or {})
redis.call("ZADD", unfinished, now, id)
if step.kind == "save" then
  if step.news then announce(id) end
  return 1
end

unset(id, "running", "yields")
if step.attempt then countAttempt(get(id, "stage"), step.attempt.result, step.attempt.ms) end
if step.kind == "finish" then
  if step.idle then set(id, "idle", 1) end
  if step.drift then recordDrift(get(id, "lane"), step.drift) end
  if step.rejects then redis.call("HSET", key("lane", get(id, "lane")), "rejected", step.rejects) end
  conclude(id, step.state)
elseif get(id, "cancel") then
  cancel(id, get(id, "cancel"))
elseif step.kind == "move" then
  if step.placeholders and get(id, "writes") then indexPlaceholders(get(id, "lane"), step.placeholders) end
  if step.stage == "apply" then noteAttempt() end
  set(id, "stage", step.stage, "state", "running", "fresh", 1)
  unset(id, "waitingFor", "checkpoint", "failures", "crashes", "deferrals", "awaitedLease")
  enqueue(id)
  announce(id)
else
  set(id, "state", "waiting")
  if step.retries then set(id, "fresh", 1) end
  if step.yields then set(id, "yields", 1) end
  if giveWay(id) then return end
  if step.news or waitedFor ~= get(id, "waitingFor") then announce(id) end
  return 1
end
`);

/** Takes an id, a reason, and whether to wait no longer for a running stage to stop. */
export const requestCancel = laneScript(`
local id, why = args[1], args[2]
if isFinal(id) then return end
if get(id, "running") then redis.call("PUBLISH", prefix .. "cancelled", id) end
if get(id, "running") and args[3] == "0" then set(id, "cancel", why) else cancel(id, why) end
`);

/** Erases what has expired, and names a job for each unfinished deploy that has been quiet for `args[1]` ms. */
export const sweep = laneScript(`
for _, id in ipairs(redis.call("ZRANGEBYSCORE", expiring, "-inf", now, "LIMIT", 0, 1000)) do erase(id) end
for _, id in ipairs(redis.call("ZRANGEBYSCORE", unfinished, "-inf", now - args[1], "LIMIT", 0, 500)) do
  if get(id, "stage") then enqueue(id) else redis.call("ZREM", unfinished, id) end
end
`);

/** Gives 1 while the claim is good and no one has asked to cancel. */
export const checkClaim = laneScript(`
return holdsClaim(args[1], args[2]) and not get(args[1], "cancel") and 1
`);

/** Takes an id, a claim, the note's name, its value and the blobs that it keeps. */
export const writeNote = laneScript(`
local id, name = args[1], args[3]
if not holdsClaim(id, args[2]) or not get(id, "writes") then return end
local lane = get(id, "lane")
local holder = key("note-blobs", name .. ":" .. lane)
unpin(holder)
pin(holder, cjson.decode(args[5]))
if args[4] == "" then
  redis.call("HDEL", key("lane-notes", lane), name)
else
  redis.call("HSET", key("lane-notes", lane), name, args[4])
end
return 1
`);

export const adoptSuspension = laneScript(`markSuspension(args[1], args[2])`);

export const maxLogLines = 1000;

export const appendLog = new Script(`
local id = args[1]
if redis.call("EXISTS", prefix .. "deploy:" .. id) == 0 then return end
redis.call("XADD", prefix .. "deploy-log:" .. id, "MAXLEN", "~", ${maxLogLines}, "*", "line", args[2])
redis.call("PUBLISH", prefix .. "logged", id)
`);
