<!-- The plug-in that Kafka Connect loads. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>floodmark</groupId>
  <artifactId>debezium</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>3.6.1.Final</version>
    </dependency>
  </dependencies>
</project>
