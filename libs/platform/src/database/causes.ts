/** SQL for an error's text without its ids and list positions, so that like failures group together. */
export function causeIn(column: string): string {
  return `regexp_replace(coalesce(${column}, ''), '(?<=\\[)\\d+(?=\\])|(?<=[a-z]_)(?=[a-z]*[0-9A-Z])[A-Za-z0-9]{8,}', '…', 'g')`;
}
