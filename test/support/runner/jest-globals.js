// What the tests get for `@jest/globals`, which can only be imported inside Jest's own loader.
import { ModernFakeTimers } from '@jest/fake-timers';
import { ModuleMocker } from 'jest-mock';

const mocker = new ModuleMocker(globalThis);
const timers = new ModernFakeTimers({ config: { fakeTimers: {} }, global: globalThis });

function methodsOf(object) {
  const names = Object.getOwnPropertyNames(Object.getPrototypeOf(object));
  return Object.fromEntries(names.map((name) => [name, object[name].bind(object)]));
}

/** Has function mocks and fake timers. Modules cannot be mocked. */
export const jest = { ...methodsOf(mocker), ...methodsOf(timers) };
export let afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, test;

export function setGlobals(globals) {
  ({ afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, test } = globals);
}

export function restoreMocksAndTimers() {
  mocker.restoreAllMocks();
  timers.useRealTimers();
}
