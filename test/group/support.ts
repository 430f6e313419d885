import { scratch } from "../support/disk.ts"

/** Empty `dir:` boxes. */
export const groupOf = (count: number) => {
  const roots = Array.from({ length: count }, scratch)
  const ids = roots.map((root) => `dir:${root}`)
  return { roots, ids, id: ids.join() }
}

/** A box whose root cannot be made. */
export const DEAD = "dir:/dev/null/box"

export const SHARDED = "sh suite.sh {index} {total}"

/**
 * A suite that prints TAP, with a test for each file in `cases/`, which is a script. As real runners do, it deals the
 * files out in order, so that a new one moves others to the next shard.
 */
export const suite = (cases: Record<string, string>) => ({
  "suite.sh": `n=0; at=0; code=0
for file in cases/*; do
  at=$((at + 1)); [ $(((at - 1) % $2 + 1)) = $1 ] || continue
  n=$((n + 1)); name=\${file#cases/}
  echo "$BOXSYNC_TREE $name $1/$2" >> "\${LOG:-/dev/null}"
  if (. ./$file); then echo "ok $n $name"; else printf 'not ok %s %s\\n# %s went wrong\\n' $n $name $name; code=1; fi
done
echo 1..$n; exit $code`,
  ...casesOf(cases),
})

export const casesOf = (cases: Record<string, string>) =>
  Object.fromEntries(Object.entries(cases).map(([name, script]) => [`cases/${name}`, `${script}\n`]))
