import '@nestjs/core';
import { startLedgerhook } from 'ledgerhook/testing';
import { afterAll, beforeAll, beforeEach, test } from 'vitest';
import suite from './suite.cjs';

suite(startLedgerhook, { afterAll, beforeAll, beforeEach, test });
