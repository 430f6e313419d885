export interface TerminalSize {
  readonly rows: number
  readonly columns: number
}

/** The caller's terminal, which the command's is to match. Its keys come as the command's input. */
export interface Terminal {
  /** For `TERM`. */
  readonly name: string
  readonly size: () => TerminalSize
  /** Gives the function that ends the calls. */
  readonly onResize: (listener: () => void) => () => void
}
