/** What bash alone understands, and how dash or BusyBox's sh complains of it. */
const BASHISMS: ReadonlyArray<readonly [inLine: RegExp, complaint: RegExp]> = [
  [/\bpipefail\b/, /set: Illegal option -o pipefail/i],
  [/\[\[ /, /\[\[: not found/],
  [/\$\{[^}]+\}/, /bad substitution/i],
  [/<<<|<\(|>\(/, /syntax error: .*unexpected/i],
  [/\w=\(|\bfunction \w|\|&/, /syntax error: .*unexpected/i],
  [/\bfor \(\(/, /bad for loop variable/i],
  [/ == /, /(\[|test): .*unexpected operator/],
  ...["source", "shopt", "declare", "pushd", "mapfile", "let"].map(
    (word) => [new RegExp(`\\b${word} `), new RegExp(`: ${word}: not found`)] as const,
  ),
]

/** The line itself must have the construct: another shell would not help a script that the line calls. */
export const wantsBash = (cmd: string, stderr: string): boolean => {
  const complaints = stderr.split("\n").filter((line) => /^(\/bin\/)?sh: /.test(line))
  return BASHISMS.some(([inLine, complaint]) => inLine.test(cmd) && complaints.some((line) => complaint.test(line)))
}
