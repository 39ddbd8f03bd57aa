/** Something that the operator must put right. The command line prints it without a stack. */
export class StartupError extends Error {}
