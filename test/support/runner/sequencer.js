import { createRequire } from 'node:module';

const Sequencer = createRequire(import.meta.url)('@jest/test-sequencer').default;

// Until Jest has timed a run, it takes the largest files for the longest. These are small and long.
const LONG = [/\/simulation\//, /\/silence\.spec|\/database\/client\.spec/, /\/test\/cli\//];

const rankOf = ({ path }) => [...LONG, /./].findIndex((pattern) => pattern.test(path));

/** Starts the longest files first, so that no worker is left to finish alone. */
export default class LongestFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
