require('@nestjs/core');
const { startLedgerhook } = require('ledgerhook/testing');

require('./suite.cjs')(startLedgerhook, globalThis);
