// Ways to see what a runner does. A wrapper shows in the stack traces of the code that it calls, and so in the output,
// while an accessor has returned by then.

/** Calls `see` when an object below `prototype` first gets a property of this name. Gives a way to stop. */
export const afterFirstSet = <Target extends object>(
  prototype: object,
  name: string,
  see: (target: Target) => void,
): (() => void) => {
  Object.defineProperty(prototype, name, {
    configurable: true,
    set(this: Target, value: unknown) {
      Object.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true })
      see(this)
    },
  })
  return () => Reflect.deleteProperty(prototype, name)
}

/** Calls `see` whenever the method is looked up, which its callers do just before they call it. */
export const beforeCall = <Target extends object>(
  prototype: Target,
  name: keyof Target,
  see: (target: Target) => void,
): void => {
  const method = prototype[name]
  Object.defineProperty(prototype, name, {
    configurable: true,
    get(this: Target) {
      if (this !== prototype) see(this)
      return method
    },
    set(this: Target, value: unknown) {
      Object.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true })
    },
  })
}

export const hasMethods = (target: unknown, ...names: ReadonlyArray<string>): boolean =>
  names.every((name) => typeof (target as Record<string, unknown> | undefined)?.[name] === "function")
