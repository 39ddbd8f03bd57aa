import { expect, test } from '@jest/globals';
import Papa from 'papaparse';
import { csvText } from './csv-export.js';

const exported = (cell: string) =>
  Papa.parse<string[]>(csvText(['cell'], [{ cell }]), { delimiter: ',', newline: '\r\n' })
    .data[1]![0];

test.each(['=1+1', '+1', '-1+1', '@SUM(A1)', '\t=1', ' =1', '=1\n+1', '-1\n=1'])(
  '%j becomes text',
  (cell) => {
    expect(exported(cell)).toBe(`'${cell}`);
  },
);

test('a negative amount stays a number', () => {
  expect(exported('-12.50')).toBe('-12.50');
});
