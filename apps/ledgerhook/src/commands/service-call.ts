import { codeOf, errorText, StartupError } from '@ledgerhook/platform/local';

export function checkUrlOption(url: string | undefined, example: string): void {
  if (url !== undefined && !(URL.canParse(url) && /^https?:/i.test(url))) {
    throw new StartupError(`--url must be a URL such as ${example}`);
  }
}

/** Follows no redirect, which would carry a key or a signature elsewhere. */
export function callService(
  service: string,
  path: string,
  request: RequestInit,
): Promise<Response> {
  return fetch(service + path, { ...request, redirect: 'manual' }).catch((error: Error) => {
    throw new StartupError(
      `Nothing answers at ${service} (${codeOf(error.cause) ?? errorText(error)}). Is the service running?`,
    );
  });
}
