export default {
  roots: ['apps', 'libs', 'test'],
  testMatch: ['**/*.spec.ts'],
  modulePathIgnorePatterns: ['<rootDir>/test/bench/'],
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  testRunner: '<rootDir>/test/support/runner/run-file.js',
  testSequencer: '<rootDir>/test/support/runner/sequencer.js',
  injectGlobals: false,
  transform: {},
  // Tests spend much of their time waiting.
  maxWorkers: 4,
  // With a limit, Jest never runs tests in its own process, where `--watch` would keep old modules.
  workerIdleMemoryLimit: '1500MB',
  testTimeout: 60_000,
  moduleNameMapper: {
    '^@jest/globals$': '<rootDir>/test/support/runner/jest-globals.js',
    '^@ledgerhook/(.*)/local$': '<rootDir>/libs/$1/src/local.ts',
    '^@ledgerhook/(.*)$': '<rootDir>/libs/$1/src/index.ts',
    '^\\./reader-script\\.js$': '<rootDir>/test/support/reader-script.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
};
