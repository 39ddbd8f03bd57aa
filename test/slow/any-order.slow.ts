// `npm test` runs the same tests on fewer histories and checkouts.
process.env.TEST_HISTORIES ??= '60';
process.env.TEST_CHECKOUTS ??= '500';
await import('../e2e/any-order.spec.js');

export {};
