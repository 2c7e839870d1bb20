-- Takes a list of {lane, ids} and whether to read the history. Gives a snapshot of each.
local snapshots = {}
for at, wanted in ipairs(cjson.decode(args[1])) do
  snapshots[at] = snapshotOf(wanted.lane, wanted.ids, args[2] == "1")
end
return snapshots
