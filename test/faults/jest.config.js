import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  roots: ['test/faults'],
  testMatch: ['**/*.fault.ts'],
  // Each scenario runs four processes, and recovery is timed.
  maxWorkers: 1,
  testTimeout: 300_000,
  verbose: true,
};
