import * as Either from "effect/Either"
import { expect, it } from "vitest"
import { parseSelector, podId, splitIds } from "../../src/box/group.ts"
import { withShard } from "../../src/domain/shard.ts"

it.each([
  ["a,b, c", ["a", "b", "c"]],
  ["ssh://one,ssh://two/srv,docker://three", ["ssh://one", "ssh://two/srv", "docker://three"]],
  ["ssh://one,other", ["ssh://one", "other"]],
  ["dir:/x,y", ["dir:/x,y"]],
  ["ssh://one/x,y,dir:/z", ["ssh://one/x,y", "dir:/z"]],
  ["dir:/x,a", ["dir:/x", "a"]],
  ["k8s://ci?selector=app=box,a", ["k8s://ci?selector=app=box,a"]],
  ["a,k8s://ci?selector=tier in (x,y),ssh://one", ["a", "k8s://ci?selector=tier in (x,y)", "ssh://one"]],
])("reads %s as %j", (list, ids) => expect(splitIds(list, ["a", "b"])).toEqual(ids))

it.each([
  ["k8s://ci?selector=app=box", "k8s://ci/POD"],
  ["k8s://ci?root=/~/x&selector=a!=b&container=main", "k8s://ci/POD:main/~/x"],
  ["k8s://ci?selector=", undefined],
  ["k8s://ci?selector= , ", undefined],
  ["k8s://ci?app=box", undefined],
  ["k8s://ci?selector=a&selector=b", undefined],
  ["k8s://ci?selector=a&root=work", undefined],
  ["k8s://ci?selector=a&container=-c", undefined],
  ["k8s://-ci?selector=a", undefined],
])("gives the pods of %s the address %s", (id, address) =>
  expect(Either.getOrUndefined(Either.map(parseSelector(id), (selector) => podId(selector, "POD")))).toBe(address),
)

it("fills in a shard, and leaves the shell's variables alone", () => {
  const variable = "$".concat("{index}")
  expect(withShard(`x {index}/{total} {index} ${variable} {other}`, { index: 2, total: 3 })).toBe(
    `x 2/3 2 ${variable} {other}`,
  )
})
