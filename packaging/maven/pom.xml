<?xml version="1.0" encoding="UTF-8"?>
<!-- `scripts/package` builds this in a copy, with the crates' version in place of 0-SNAPSHOT. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>keyschema</groupId>
  <artifactId>keyschema-maven-plugin</artifactId>
  <version>0-SNAPSHOT</version>
  <packaging>maven-plugin</packaging>
  <description>Generates typed Redis keys from a keyschema schema, and finds keys that are written by hand</description>
  <prerequisites><maven>3.8.1</maven></prerequisites>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency><groupId>org.apache.maven</groupId><artifactId>maven-core</artifactId><version>3.9.9</version><scope>provided</scope></dependency>
    <dependency><groupId>org.apache.maven.plugin-tools</groupId><artifactId>maven-plugin-annotations</artifactId><version>3.15.1</version><scope>provided</scope></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration><compilerArgs><arg>-Xlint:all,-processing,-classfile</arg><arg>-Werror</arg></compilerArgs></configuration>
      </plugin>
      <plugin>
        <artifactId>maven-plugin-plugin</artifactId>
        <version>3.15.1</version>
        <configuration><goalPrefix>keyschema</goalPrefix></configuration>
      </plugin>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.6</version></plugin>
      <plugin><artifactId>maven-jar-plugin</artifactId><version>3.4.2</version></plugin>
      <plugin><artifactId>maven-install-plugin</artifactId><version>3.1.4</version></plugin>
      <plugin><artifactId>maven-deploy-plugin</artifactId><version>3.1.4</version></plugin>
    </plugins>
  </build>
</project>
