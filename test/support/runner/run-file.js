// Jest gives each test file a new copy of every module, so each file would spend two seconds on
// loading Nest and TypeORM, and never run optimised code. This hands the files to Node instead,
// which loads the libs once for each worker. jest-circus still runs and reports the tests.
import { createRequire, register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { restoreMocksAndTimers, setGlobals } from './jest-globals.js';

const require = createRequire(import.meta.url);
const runWithCircus = require('jest-circus/runner').default;

let filesRun = 0;
let circusState;

/** jest-circus expects to be loaded anew for each file, with no tests and only its own two handlers. */
function resetCircus() {
  const circus = require('jest-circus');
  circus.resetState();
  Object.assign(circusState, circus.getState());
  globalThis[Symbol.for('EVENT_HANDLERS')].length = 2;
}

export default async function runFile(globalConfig, config, _environment, _runtime, path, send) {
  if (filesRun++ === 0) register('./hooks.js', import.meta.url, { data: config });
  else resetCircus();
  // Jest's own formatter knows only the source maps of files that it has compiled itself.
  Error.prepareStackTrace = undefined;
  process.setSourceMapsEnabled(true);

  const environment = {
    global: globalThis,
    handleTestEvent: (_event, state) => void (circusState = state),
  };
  const runtime = {
    requireInternalModule: require,
    requireModule: require,
    setGlobalsForRuntime: setGlobals,
    unstable_shouldLoadAsEsm: () => true,
    unstable_importModule: (file) => import(`${pathToFileURL(file).href}?file=${filesRun}`),
    enterTestCode() {},
    leaveTestCode() {},
  };
  try {
    return await runWithCircus(globalConfig, config, environment, runtime, path, send);
  } finally {
    restoreMocksAndTimers();
  }
}
