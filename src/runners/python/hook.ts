import type { Runner } from "../runner.ts"

const SHIM = "python/shim"

/** Leads every Python to a `sitecustomize`. Naming a plugin instead would crash a pytest that cannot find it. */
export const pythonHook: Pick<Runner, "attach" | "shims"> = {
  // The last slash tells the hook that there was no PYTHONPATH.
  attach: (folder, { PYTHONPATH }) => ({ PYTHONPATH: `${folder}/python/path${PYTHONPATH ? `:${PYTHONPATH}` : "/"}` }),
  shims: { python: SHIM, python3: SHIM, pytest: SHIM, uv: SHIM, poetry: SHIM, coverage: SHIM },
}
