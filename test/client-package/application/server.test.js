const { replies } = require('./server.js');

test('the client and its guards load in Jest’s default mode', async () => {
  const { nest, express } = await replies();
  expect(nest.slice(0, 2)).toEqual(['200', '403 over_limit']);
  expect(express).toEqual(nest);
}, 60_000);
