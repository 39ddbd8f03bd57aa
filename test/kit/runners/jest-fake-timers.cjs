const { jest: runner } = require('@jest/globals');
const { startLedgerhook } = require('ledgerhook/testing');

runner.useFakeTimers();
require('./suite.cjs')(startLedgerhook, globalThis);
