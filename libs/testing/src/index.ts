export * from './controls.js';
export {
  startLedgerhook,
  type StartOptions,
  type StripeStandIn,
  type TestLedgerhook,
} from './test-ledgerhook.js';
