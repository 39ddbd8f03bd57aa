import { sendRepeatedly } from './client.js';

const WARM_UP_MS = 1000;
const MEASURED_MS = 3000;

/** `expected` holds, for each request, the `customer` and `allowed` that its answer must have. */
export async function lookupsPerSecond(port, requests, expected) {
  const check = (body, index) => {
    const { customer, allowed } = JSON.parse(body);
    if (customer !== expected[index].customer || allowed !== expected[index].allowed) {
      throw new Error(`A lookup answered ${body}, not ${JSON.stringify(expected[index])}`);
    }
  };
  await sendRepeatedly(port, requests, WARM_UP_MS, check);
  return (await sendRepeatedly(port, requests, MEASURED_MS, check)).perSecond;
}
