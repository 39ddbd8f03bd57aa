/** A day as YYYY-MM-DD, an amount as the file shows it, and a text. */
export type Line = [day: string, amount: string, text: string];

export function csv(...lines: Line[]) {
  return ['Date,Amount,Description', ...lines.map((line) => line.join(',')), ''].join('\n');
}

export function ofx(...lines: Line[]) {
  const transactions = lines.map(
    ([day, amount, text], index) =>
      `<STMTTRN>\n<TRNTYPE>OTHER\n<DTPOSTED>${day.replaceAll('-', '')}120000[-5:EST]\n<TRNAMT>${amount}\n<FITID>${index}\n<NAME>${text}\n<MEMO>\n</STMTTRN>`,
  );
  return `OFXHEADER:100
DATA:OFXSGML
VERSION:102

<OFX>
<BANKMSGSRSV1><STMTTRNRS><STMTRS>
<CURDEF>USD
<BANKACCTFROM><BANKID>1<ACCTID>42<ACCTTYPE>CHECKING</BANKACCTFROM>
<BANKTRANLIST><DTSTART>20270301<DTEND>20270331
${transactions.join('\n')}
</BANKTRANLIST>
</STMTRS></STMTTRNRS></BANKMSGSRSV1>
</OFX>
`;
}

export function camt(...lines: Line[]) {
  const entries = lines.map(
    ([day, amount, text]) =>
      `<Ntry><Amt Ccy="USD">${amount.replace('-', '')}</Amt><CdtDbtInd>${amount.startsWith('-') ? 'DBIT' : 'CRDT'}</CdtDbtInd><Sts><Cd>BOOK</Cd></Sts><BookgDt><Dt>${day}</Dt></BookgDt><NtryDtls><TxDtls><RmtInf><Ustrd>${text}</Ustrd></RmtInf></TxDtls></NtryDtls></Ntry>`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt>
<FrToDt><FrDtTm>2027-03-01T00:00:00+01:00</FrDtTm><ToDtTm>2027-03-31T23:59:59+02:00</ToDtTm></FrToDt>
<Acct><Id><Othr><Id>42</Id></Othr></Id><Ccy>USD</Ccy></Acct>
${entries.join('\n')}
</Stmt></BkToCstmrStmt></Document>
`;
}
