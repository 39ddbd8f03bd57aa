import { defineConfig } from '@playwright/test';
import { launchOptions } from './launch-options.js';

export default defineConfig({
  testMatch: '*.browser.js',
  outputDir: '../../test-results',
  // The tests share one demo, which takes a while to play.
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 30_000 },
  forbidOnly: true,
  reporter: 'list',
  use: {
    viewport: { width: 1440, height: 900 },
    screenshot: 'only-on-failure',
    launchOptions: launchOptions(),
  },
});
