import { describe, expect, it } from "vitest";
import { leaveAlone } from "../../../../src/stages/apply/ownership/ignored-fields.ts";

describe("an ignored field", () => {
  it("repeats the live values that are ours, and leaves out those that others have taken", () => {
    const body = { data: { ours: "new", taken: "new", added: "new" }, "a/b": "new", other: "new" };
    const live = { data: { ours: "old", taken: "theirs", foreign: "theirs" }, "a/b": "old", other: "old" };
    leaveAlone(body, ["/data", "/a~1b", "/absent/path"], live, {
      "f:data": { "f:ours": {} },
      "f:a/b": {},
      "f:other": {},
    });
    expect(body).toEqual({ data: { ours: "old" }, "a/b": "old", other: "new" });
  });

  it("is found by name in a live list that has another order", () => {
    const body = { containers: [{ name: "web", image: "new" }] };
    const live = {
      containers: [
        { name: "sidecar", image: "proxy" },
        { name: "web", image: "old" },
      ],
    };
    const owned = { "f:containers": { 'k:{"name":"web"}': { ".": {}, "f:name": {}, "f:image": {} } } };
    leaveAlone(body, ["/containers/0/image"], live, owned);
    expect(body.containers).toEqual([{ name: "web", image: "old" }]);
  });

  it("keeps its place in a list that is owned as a whole", () => {
    const body = { args: ["new", "new"] };
    leaveAlone(body, ["/args/1"], { args: ["old", "old"] }, { "f:args": {} });
    expect(body.args).toEqual(["new", "old"]);
  });
});
